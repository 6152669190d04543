"""The requests and replies of the HTTP contract, shared by the server and the client."""
