"""An FAQ that answers queries, from one folder.

    query ─ encoding → vectors, characters ─ index → candidates ─ ranking → scores ─ calibration → decision ─ guard

`bot.py` is the public face, `building.py` writes the folder, and `store.py` defines what is in it.
"""
