// The text of each error code, in English and in Chinese. A {name} is one of the code's values.
// A text names the console's fields and never a flag. TestErrorCodes compares this file with the Go code.

/** @type {Record<string, [string, string]>} */
export const errors = {
  // Signing in, and rights
  wrong_password: ["The name or the password is wrong.", "用户名或密码错误。"],
  wrong_token: ["The service does not know this token.", "令牌无效。"],
  too_many_passwords: ["Too many passwords were wrong. Try again in {seconds} s.", "密码错误次数过多，请 {seconds} 秒后再试。"],
  not_signed_in: ["Your sign-in has ended. Sign in again.", "登录已失效，请重新登录。"],
  not_allowed: ["Your role does not allow this. Ask an operator.", "您的角色无权执行此操作，请联系操作员。"],
  foreign_page: ["A page of another site may not use this service. Open the console at its own address.", "其他网站的页面不能调用本服务，请直接打开控制台地址。"],
  loopback_only: ["The service has no sign-in, so it answers only on its own machine. Ask an operator to add users.", "服务未启用登录，只能在本机访问。请联系操作员添加用户。"],
  other_sender: ["You can act only as the sender “{sender}”.", "您只能以报送方“{sender}”的身份操作。"],
  sender_parameter: ["A sender cannot choose “{parameter}”. Leave it out.", "报送方不能指定“{parameter}”，请去掉该项。"],
  only_failed_rows: ["A sender sees only the failed rows.", "报送方只能查看未通过的行。"],
  too_many_trials: ["You have tried many files in a short time. Try again in {seconds} s.", "试运行过于频繁，请 {seconds} 秒后再试。"],
  id_reserved: ["The batch id “{batch}” cannot be used. Choose another.", "批次编号“{batch}”不可用，请换一个。"],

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
