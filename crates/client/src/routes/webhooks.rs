use crate::{
    Client, Error,
    call::segment,
    wire::webhooks::{Deliveries, WebhookReceipt},
};

/// # Webhooks
impl Client {
    /// Sends a body as it is, with its signature in the header that the webhook names.
    ///
    /// The signature is the HMAC-SHA256 of `body` under the webhook's secret, in hexadecimal.
    pub async fn send_webhook(
        &self,
        name: &str,
        (header, signature): (&str, &str),
        body: Vec<u8>,
    ) -> Result<WebhookReceipt, Error> {
        self.post(format!("/webhooks/{}", segment(name))).header(header, signature).raw_json(body.into()).reply().await
    }

    /// The newest of the events that webhooks have sent, or are to send.
    pub async fn webhook_deliveries(&self) -> Result<Deliveries, Error> {
        self.get("/webhook-deliveries").reply().await
    }
}
