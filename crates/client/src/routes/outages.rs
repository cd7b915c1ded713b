use reeve_contracts::Receipt;

use crate::{Client, Error, call::segment};

/// # Stopping, cutting off and resetting nodes
///
/// To stop, start or cut off, `node` is one instance, or a node and so all of its instances.
impl Client {
    /// Admits the operation that ends a node's processes and takes it off its networks, until it is started.
    pub async fn stop_node(&self, node: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/stop", segment(node))).reply().await
    }

    /// Admits the operation that undoes [`stop_node`](Self::stop_node).
    pub async fn start_node(&self, node: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/start", segment(node))).reply().await
    }

    /// Admits the operation that cuts a node off from one network, until the link is brought up.
    pub async fn take_link_down(&self, node: &str, network: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/links/{}/down", segment(node), segment(network))).reply().await
    }

    /// Admits the operation that undoes [`take_link_down`](Self::take_link_down).
    pub async fn bring_link_up(&self, node: &str, network: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/links/{}/up", segment(node), segment(network))).reply().await
    }

    /// Admits the operation that deletes one node and makes it again, with all that is placed on it.
    pub async fn reset(&self, node: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/reset", segment(node))).reply().await
    }
}
