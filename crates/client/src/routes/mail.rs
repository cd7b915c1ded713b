use reeve_contracts::participant::implementation::{ImplementationManifest, ImplementationProvenance};

use crate::{
    Client, Error,
    call::segment,
    wire::mail::{Envelope, Letter, Mail, MailQuery},
};

impl Client {
    pub async fn send_mail(&self, agent: &str, letter: &Letter) -> Result<Envelope, Error> {
        self.post(format!("/agents/{}/mail", segment(agent))).body(letter).reply().await
    }

    /// A page of an agent's mailbox, or of that of `human` or `reviewer`.
    pub async fn mail(&self, mailbox: &str, query: MailQuery) -> Result<Mail, Error> {
        self.get(format!("/agents/{}/mail", segment(mailbox))).query(query).reply().await
    }

    pub async fn agent_manifest(&self, agent: &str) -> Result<ImplementationManifest, Error> {
        self.get(format!("/agents/{}/manifest", segment(agent))).reply().await
    }

    pub async fn agent_provenance(&self) -> Result<ImplementationProvenance, Error> {
        self.get("/agent-provenance").reply().await
    }
}
