"""An FAQ that answers queries, from one folder.

    query → vectors and n-grams → a shortlist of entries → scores → a confidence and a decision → the guard

`bot.py` has the public class, and `answerer.py` follows a query along that line. `build.py` writes the folder, and
`changes.py` edits it.
"""
