"""Double DQN agents for Mario, with an emotional reward from an affect model."""
