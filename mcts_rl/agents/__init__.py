"""The Planner, its Plan, and the settings that an agent spec names."""
