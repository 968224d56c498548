// The text of each error code, in English and in Chinese. A {name} is one of the code's values.
// A text names the console's fields and never a flag. TestErrorCodes compares this file with the Go code.

/** @type {Record<string, [string, string]>} */
export const errors = {
  // Signing in, and rights

  // Batches
  no_such_batch: ["There is no batch “{batch}”. Look for it under Batches.", "没有批次“{batch}”。请在“批次”页查找。"],

  // Numbers, opt-outs and erasure

  // Sinks and nodes

  // Reports, downloads and the change log

  // The content of a file
};
