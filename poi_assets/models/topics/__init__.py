"""LDA topics of users and places, and the interest match S between them."""
