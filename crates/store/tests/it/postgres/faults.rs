//! A server that restarts, and a connection that is cut at the worst moment.

use std::{
    process::Command,
    sync::{Arc, Mutex},
};

use sqlx::{ConnectOptions, any::AnyConnectOptions};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use super::*;

/// What becomes of the next `COMMIT`.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    AnswerLost,
    Lost,
    /// The client is cut off, and the server never hears of it.
    Stranded,
}

/// The store of `home`, through a relay that can cut a connection.
async fn through_relay(home: &Home) -> (Store, Arc<Mutex<Option<Fault>>>) {
    let mut url = home.url().unwrap().parse::<AnyConnectOptions>().unwrap().to_url_lossy();
    let server = (url.host_str().unwrap().to_owned(), url.port().unwrap_or(5432));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let fault = Arc::new(Mutex::new(None));
    let armed = fault.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, TcpStream::connect(server.clone()).await.unwrap(), armed.clone()));
        }
    });
    let mut postgres = Postgres::new(&format!("{url}&sslmode=disable")).unwrap();
    postgres.abandon_after = std::time::Duration::from_secs(2);
    (Store::open_shared(home.path(), &postgres).await.unwrap(), fault)
}

async fn relay(mut client: TcpStream, mut server: TcpStream, armed: Arc<Mutex<Option<Fault>>>) -> std::io::Result<()> {
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    loop {
        tokio::select! {
            Ok(count @ 1..) = client.read(&mut up) => {
                let fault = if up[..count].ends_with(b"COMMIT\0") { armed.lock().unwrap().take() } else { None };
                if matches!(fault, None | Some(Fault::AnswerLost)) {
                    server.write_all(&up[..count]).await?;
                }
                if let Some(fault) = fault {
                    drop(client);
                    return if fault == Fault::Lost { Ok(()) } else { server.read(&mut down).await.map(drop) };
                }
            }
            Ok(count @ 1..) = server.read(&mut down) => client.write_all(&down[..count]).await?,
            else => return Ok(()),
        }
    }
}

#[tokio::test]
async fn a_write_whose_commit_is_cut_off_succeeds_exactly_if_it_was_made() {
    let Some(home) = Home::postgres().await else { return };
    let (store, armed) = through_relay(&home).await;
    for (fault, id) in [Fault::AnswerLost, Fault::Lost, Fault::AnswerLost, Fault::Stranded].into_iter().zip(1..) {
        *armed.lock().unwrap() = Some(fault);
        let admitted = store.admit(operation(id)).await;
        assert!(armed.lock().unwrap().is_none());
        assert_eq!(store.operation(LAB, id.into()).await.unwrap().is_some(), fault == Fault::AnswerLost);
        match fault {
            Fault::AnswerLost => assert!(matches!(admitted, Ok(Admission::Stored(_))), "{admitted:?}"),
            _ => assert!(matches!(admitted, Err(Error::Unavailable(_))), "{admitted:?}"),
        }
    }
    assert!(matches!(store.admit(operation(9)).await, Ok(Admission::Stored(OperationNumber(3)))));
}

/// A server of the test's own.
struct Server(TempDir);

impl Server {
    fn tell(&self, verb: &str) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres");
        let told = Command::new(script).arg(verb).arg(self.0.path()).output().unwrap();
        assert!(told.status.success() || verb == "stop", "{}", String::from_utf8_lossy(&told.stderr));
        String::from_utf8(told.stdout).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.tell("stop");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn through_a_restart_and_a_crash_the_store_holds_exactly_what_it_acknowledged() {
    if Home::postgres().await.is_none() {
        return;
    }
    let (server, folder) = (Server(TempDir::new().unwrap()), TempDir::new().unwrap());
    let store = Store::open_shared(folder.path(), &Postgres::new(&server.tell("start")).unwrap()).await.unwrap();
    let (stop, stopped) = tokio::sync::watch::channel(false);
    let writers = [0, 1, 2, 3].map(|lab: u128| {
        let (store, stopped, name) = (store.clone(), stopped.clone(), format!("lab-{lab}"));
        tokio::spawn(async move {
            let mut acknowledged = Vec::new();
            for id in (lab << 32..).take_while(|_| !*stopped.borrow()) {
                match store.admit(operation_in(&name, id)).await {
                    Ok(_) => acknowledged.push(id.into()),
                    Err(error) => assert!(matches!(error, Error::Unavailable(_)), "{error}"),
                }
            }
            let stored = store.unfinished(&name).await.unwrap();
            assert_eq!(stored.iter().map(|it| it.status.operation_id).collect::<Vec<_>>(), acknowledged);
        })
    });
    for (verbs, probe) in [&["restart"][..], &["crash", "start"], &[]].into_iter().zip(1..) {
        for id in 0..20 {
            let _ = store.admit(operation((probe << 64) + id)).await.unwrap();
        }
        verbs.iter().for_each(|verb| drop(server.tell(verb)));
    }
    stop.send_replace(true);
    join_all(writers).await.into_iter().for_each(Result::unwrap);
    assert_eq!(store.unfinished(LAB).await.unwrap().len(), 60);
}
