"""The scores that name a product and judge a basket, fitted on real shops with one left out."""
