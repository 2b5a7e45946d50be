"""Tunes the LLM that writes paraphrases, in the three stages of DASA's A.1."""
