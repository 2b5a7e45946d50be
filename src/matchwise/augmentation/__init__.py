"""New pairs from old ones: paraphrases by an LLM, and near misses by rule."""
