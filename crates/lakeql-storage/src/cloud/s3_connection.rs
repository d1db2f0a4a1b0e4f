use object_store::aws::AmazonS3Builder;

pub(super) const DEFAULT_REGION: &str = "us-east-1";

/// A client's settings, as they are gathered from the most specific source to the least.
pub(super) struct Connection {
    pub(super) builder: AmazonS3Builder,
    pub(super) endpoint: Option<String>,
    pub(super) region: Option<String>,
    pub(super) has_credentials: bool,
}
