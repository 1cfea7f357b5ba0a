"""Other people's models, as scorers: files of predictions, Hugging Face, fastText and functions.

`opening.open_model` makes any of them a `Model`, and `posing.posed` fits that to the data at hand.
Both take fenlei's own models too, so code outside this package does not ask which kind it has.
"""
