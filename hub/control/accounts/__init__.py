"""Who may sign in, their tokens and preferences, and the operations as a guest gets them."""
