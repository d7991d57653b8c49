//! Sending many HTTP/2 frames in one write. The h2 crate flushes after each frame with data, so an event for a thousand
//! watchers would cost a thousand system calls here, and as many in kube-apiserver.

use std::time::Duration;

use futures::FutureExt;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, Join, ReadHalf};
use tokio_util::task::AbortOnDropHandle;

const BATCH: usize = 64 << 10;
/// How long the last bytes have to go out. TCP's own limit is not enough: a TLS alert from the reading half takes the
/// sending half's place in the wait for the socket.
const LINGER: Duration = Duration::from_secs(30);

/// Runs `serve` on a stand-in for `stream`, while a task sends what it writes. If that fails, so does its next write.
pub async fn batched<S: AsyncRead + AsyncWrite + Send + 'static, T>(
    stream: S,
    serve: impl AsyncFnOnce(Join<ReadHalf<S>, DuplexStream>) -> T,
) -> T {
    let ((reader, writer), (near, far)) = (io::split(stream), io::duplex(BATCH));
    let sending = AbortOnDropHandle::new(tokio::spawn(send(far, writer)));
    let outcome = serve(io::join(reader, near)).await;
    let _sent_or_not = tokio::time::timeout(LINGER, sending).await;
    outcome
}

async fn send(mut pipe: DuplexStream, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut batch = Vec::with_capacity(BATCH);
    while pipe.read_buf(&mut batch).await? > 0 {
        if batch.len() < BATCH {
            // Tasks that are ready add their frames meanwhile. With none, this takes no time.
            tokio::task::yield_now().await;
            pipe.read_buf(&mut batch).now_or_never().transpose()?;
        }
        writer.write_all(&batch).await?;
        writer.flush().await?;
        batch.clear();
    }
    writer.shutdown().await
}

#[cfg(test)]
mod tests {
    use tokio_util::io::InspectWriter;

    use super::*;

    #[tokio::test]
    async fn frames_that_are_ready_go_in_one_write_and_all_arrives_before_the_end() {
        let ((ours, mut theirs), (note, writes)) = (io::duplex(4 * BATCH), std::sync::mpsc::channel());
        let frames = Vec::from_iter((0..20).map(|index| vec![index; 10]).chain([vec![20; 3 * BATCH]]));
        batched(InspectWriter::new(ours, move |written| note.send(written.len()).unwrap()), async |mut stream| {
            for frame in &frames {
                stream.write_all(frame).await.unwrap();
                stream.flush().await.unwrap();
            }
        })
        .await;

        let mut received = Vec::new();
        theirs.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, frames.concat());
        assert_eq!(writes.recv(), Ok(BATCH));
    }

    #[tokio::test(start_paused = true)]
    async fn a_peer_that_never_takes_the_last_bytes_is_dropped() {
        let (ours, mut theirs) = io::duplex(1);
        batched(ours, async |mut stream| stream.write_all(b"last").await.unwrap()).await;
        // The aborted task goes at its next turn.
        tokio::task::yield_now().await;
        assert_eq!(theirs.write_all(b"?").await.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
