//! The participant gateway and the agent runner.
