"""What asks an LLM: DASA's two-stage paraphrases, its two-shot judge, and back-translation."""
