# A Python client against real servers, and `weir query`.
