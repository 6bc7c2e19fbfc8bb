"""The facts about each asset, and the rivers asset that is built from them."""
