"""The HTTP server and its page, and the LangChain cache and retriever. Each needs an extra."""
