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
