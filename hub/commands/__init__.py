"""The one path of every command: checks, recorded intent, dispatch, travel, retries and the end of each run."""
