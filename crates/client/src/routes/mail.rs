use crate::{
    Client, Error,
    call::segment,
    wire::mail::{Envelope, Letter, Mail, MailQuery},
};

/// # Agents' mail
impl Client {
    /// Puts a message in an agent's mailbox, and returns it as the agent will see it.
    pub async fn send_mail(&self, agent: &str, letter: &Letter) -> Result<Envelope, Error> {
        self.post(format!("/agents/{}/mail", segment(agent))).body(letter).reply().await
    }

    /// A page of an agent's mailbox, or of that of `human` or `reviewer`.
    pub async fn mail(&self, mailbox: &str, query: &MailQuery) -> Result<Mail, Error> {
        self.get(format!("/agents/{}/mail", segment(mailbox))).query(query).reply().await
    }
}
