# FORWARD: until setup.cfg ships ready/*/*.json as data of matchwise.matcher.  # FORWARD
