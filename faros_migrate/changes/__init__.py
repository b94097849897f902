"""What a removal or an apply deletes. Every command asks `cascade.Forecast`, and gets a `ChangeSet`."""
