from matchwise.augmentation.llm.client import REINFORCEMENT, REWARD, SUPERVISED, chat_model_in  # noqa: F401  # FORWARD
