"""For ten times the examples: pytest tests/properties --hypothesis-profile=thorough"""

from hypothesis import settings

settings.register_profile("thorough", max_examples=10 * settings.get_profile("default").max_examples)
