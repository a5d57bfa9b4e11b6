//! Errors as the `Status` objects that a Kubernetes client expects.

use driftlog_adapters::server::Reply;
use serde_json::{Value, json};

pub type ApiResult<T = Reply> = Result<T, Status>;

#[derive(Debug)]
pub struct Status {
    code: u16,
    message: String,
    details: Value,
}

impl Status {
    pub fn new(code: u16, message: impl Into<String>) -> Status {
        Status { code, message: message.into(), details: json!({}) }
    }

    pub fn bad_request(message: impl ToString) -> Status {
        Status::new(400, message.to_string())
    }

    pub fn no_such_path() -> Status {
        Status::new(404, "the server could not find the requested resource")
    }

    pub fn with_details(self, details: Value) -> Status {
        Status { details, ..self }
    }

    pub fn body(&self) -> Value {
        let reason = match self.code {
            400 => "BadRequest",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "NotFound",
            405 => "MethodNotAllowed",
            410 => "Expired",
            _ => "InternalError",
        };
        json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": self.message, "reason": reason, "details": self.details, "code": self.code,
        })
    }

    pub fn reply(&self) -> Reply {
        Reply::new(self.code, "application/json", self.body().to_string())
    }
}

impl<E: Into<anyhow::Error>> From<E> for Status {
    fn from(error: E) -> Status {
        Status::new(500, format!("{:#}", error.into()))
    }
}
