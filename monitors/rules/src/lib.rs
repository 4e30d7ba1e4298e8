//! Event-condition-action rules.
