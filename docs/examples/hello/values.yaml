greeting: Hello from decklog
