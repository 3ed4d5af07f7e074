apiVersion: v2
name: decklog
description: A daemon that keeps a team's history, and settles the operations of decklog whose machines are gone
version: 0.2.0
kubeVersion: ">=1.25.0-0"
