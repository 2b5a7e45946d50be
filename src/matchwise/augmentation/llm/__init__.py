"""Calls to an LLM, on this machine or on a server, and DASA's two stages of paraphrases."""
