"""The page and the JSON API: a thin face of `hub.control`. Only `listener` is loaded before someone visits."""
