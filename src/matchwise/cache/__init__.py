"""The semantic cache: its store, the guard that decides on a hit, and the wrapper of the OpenAI client."""
