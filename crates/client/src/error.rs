//! Why a request to the host failed.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;

/// How long the host has to answer. Above its admission webhooks' own limit of 30 s.
pub const TIMEOUT: Duration = Duration::from_secs(35);

/// Why a request to the host failed.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// It answered with a failure.
    #[error("the host refused: {} {}", .0.code.unwrap_or_default(), .0.reason.as_deref().unwrap_or_default())]
    Refused(Box<Status>),
    /// It stayed silent.
    #[error("the host did not answer in time")]
    Timeout,
    /// The connection failed, or the answer makes no sense.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl HostError {
    /// The HTTP status of a refusal.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Refused(status) => status.code,
            _ => None,
        }
    }

    /// The host's own words, for operators. They can quote what we sent.
    pub fn detail(&self) -> String {
        match self {
            Self::Refused(status) => status.message.clone().unwrap_or_default(),
            other => other.to_string(),
        }
    }

    /// Any other failure.
    pub fn failed(error: impl Into<anyhow::Error>) -> Self {
        Self::Failed(error.into())
    }
}

impl From<kube::Error> for HostError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(Box::new(Status {
                code: Some(status.code.into()),
                reason: Some(status.reason),
                message: Some(status.message),
                ..Status::default()
            })),
            other => Self::failed(other),
        }
    }
}

/// Gives a request to the host its time limit.
pub async fn within_timeout<T, E: Into<HostError>>(
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, HostError> {
    tokio::time::timeout(TIMEOUT, request).await.map_err(|_| HostError::Timeout)?.map_err(Into::into)
}
