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
  dates_swapped: ["“From” is after “To”. Swap them.", "开始日期晚于结束日期，请对调。"],
  unknown_status: ["The address names a status that does not exist. Open Batches from the menu.", "网址中的状态不存在。请从菜单重新打开“批次”。"],
  search_needs_numbers: ["Only those who may see phone numbers can search for a customer. Search by date or by words.", "只有可查看号码的用户才能按客户搜索。请按日期或关键词搜索。"],
  unknown_language: ["A download is in English or Chinese. Choose one of those.", "下载文件只支持英文或中文，请选择其一。"],
  not_a_spreadsheet: ["This table can be downloaded as Excel or CSV. Choose one of those.", "该表格只能下载为 Excel 或 CSV，请选择其一。"],

  // The content of a file
};
