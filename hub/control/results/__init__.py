"""What the operations return, by subject. These types are the API's contract, and OpenAPI is made from them.

A time is ISO 8601 in the home's time zone. `TypedDict` comes from `typing_extensions`, as pydantic requires on 3.11.
"""
