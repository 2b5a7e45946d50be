from matchwise.augmentation.llm.filters import letters_and_digits as wording  # noqa: F401  # FORWARD
from matchwise.augmentation.llm.prompts import without_markup  # noqa: F401  # FORWARD
