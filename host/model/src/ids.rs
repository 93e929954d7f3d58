//! The four kinds of text that name an object, a system or a call.
//!
//! Each has a type of its own, so that the compiler catches one being passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! text_type {
    ($(#[$documentation:meta])* $name:ident) => {
        $(#[$documentation])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                name.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

text_type! {
    /// What a driver calls an object, such as `vpc-0a1b`. It is unique only within a type, a
    /// [`Target`] and the type's scope. It changes only by a rename, in a type that has
    /// [`NameFields`](crate::contract::NameFields).
    ///
    /// An id may hold a secret. Show it through `Record::shown_id`.
    ObjectId
}

text_type! {
    /// The place that a config asks for, such as a file's path or a role's name. Two objects of
    /// one type in one [`Target`] cannot have the same identity at the same time.
    ///
    /// Unlike an [`ObjectId`], it is known before the object exists, and an update may change it.
    Identity
}

text_type! {
    /// The system that a configured driver reaches, such as a cluster's UID or an AWS account.
    Target
}

text_type! {
    /// The idempotency token of one mutation. Every try of that mutation carries the same token.
    Token
}
