// The search reads a leading dash as "without this word", so a flag such as `--weights` would find
// nothing. This drops those dashes from each query, on its way to the theme's search worker.
const sendToWorker = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (message) {
  if (typeof message.data === "string") {
    message = { ...message, data: message.data.replace(/(^|\s)-+/g, "$1") };
  }
  sendToWorker.call(this, message);
};
