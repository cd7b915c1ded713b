use crate::{
    Client, Error,
    call::segment,
    wire::{AuditQuery, AuditTrail, Identity, NewToken, Token, TokenInfo, Tokens},
};

/// # Tokens and the audit trail
impl Client {
    /// Whom the server takes this client for.
    pub async fn whoami(&self) -> Result<Identity, Error> {
        self.get("/whoami").server_wide().reply().await
    }

    /// Issues a token. Its secret is in this reply and in no later one.
    pub async fn create_token(&self, token: &NewToken) -> Result<Token, Error> {
        self.post("/tokens").server_wide().body(token).reply().await
    }

    /// Every token that was issued, oldest first, without its secret.
    pub async fn tokens(&self) -> Result<Tokens, Error> {
        self.get("/tokens").server_wide().reply().await
    }

    /// Ends the token of this [id](TokenInfo::id). It may be repeated.
    pub async fn revoke_token(&self, id: &str) -> Result<TokenInfo, Error> {
        self.delete(format!("/tokens/{}", segment(id))).server_wide().reply().await
    }

    /// A page of the environment's mutations and denials.
    pub async fn audit(&self, query: &AuditQuery) -> Result<AuditTrail, Error> {
        self.get("/audit").query(query).reply().await
    }

    /// A page of the mutations and denials of every environment, and of the server itself.
    pub async fn server_audit(&self, query: &AuditQuery) -> Result<AuditTrail, Error> {
        self.get("/server/audit").server_wide().query(query).reply().await
    }
}
