"""The tables that an audit can be given."""
