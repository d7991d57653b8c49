//! Sending many HTTP/2 frames in one write. The h2 crate flushes after each frame with data, so an event for a thousand
//! watchers would cost a thousand system calls here, and as many in kube-apiserver.

use futures::FutureExt;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};

const BATCH: usize = 64 << 10;

/// A stream that stands in for `stream`, and the work of sending what is written to it, which needs a task of its own.
/// That ends once the stand-in is shut down or dropped and all is sent.
pub fn batched(
    stream: impl AsyncRead + AsyncWrite,
) -> (impl AsyncRead + AsyncWrite + Unpin, impl Future<Output = io::Result<()>>) {
    let ((reader, writer), (near, far)) = (io::split(stream), io::duplex(BATCH));
    (io::join(reader, near), send(far, writer))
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
    use std::sync::Arc;

    use tokio_util::io::InspectWriter;

    use super::*;

    #[tokio::test]
    async fn frames_of_tasks_that_are_ready_go_in_one_write_and_all_arrives_before_the_end() {
        let ((ours, mut theirs), (note, writes)) = (io::duplex(4 * BATCH), std::sync::mpsc::channel());
        let (stream, send) = batched(InspectWriter::new(ours, move |written| note.send(written.len()).unwrap()));
        let stream = Arc::new(tokio::sync::Mutex::new(stream));
        let write = |frame: Vec<u8>| {
            let stream = stream.clone();
            async move { stream.lock().await.write_all(&frame).await.unwrap() }
        };
        write(vec![0; 10]).await;
        let others: Vec<_> = (1..20).map(|index| tokio::spawn(write(vec![index; 10]))).collect();
        let last = write(vec![20; 3 * BATCH]);
        drop(stream);
        let write_last = async {
            futures::future::try_join_all(others).await.unwrap();
            last.await;
        };
        tokio::join!(send, write_last).0.unwrap();

        let mut received = Vec::new();
        theirs.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, Vec::from_iter((0..20).flat_map(|index| [index; 10]).chain(vec![20; 3 * BATCH])));
        assert!(writes.recv().unwrap() >= 200);
    }
}
