from matchwise.faq.export import export  # noqa: F401  # FORWARD
