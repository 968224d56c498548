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
  foreign_page: [
    "A page of another site may not use this service. Open the console at its own address.",
    "其他网站的页面不能调用本服务，请直接打开控制台地址。",
  ],
  loopback_only: [
    "The service has no sign-in, so it answers only on its own machine. Ask an operator to add users.",
    "服务未启用登录，只能在本机访问。请联系操作员添加用户。",
  ],
  other_sender: ["You can act only as the sender “{sender}”.", "您只能以报送方“{sender}”的身份操作。"],
  sender_parameter: ["A sender cannot choose “{parameter}”. Leave it out.", "报送方不能指定“{parameter}”，请去掉该项。"],
  only_failed_rows: ["A sender sees only the failed rows.", "报送方只能查看未通过的行。"],
  too_many_trials: ["You have tried many files in a short time. Try again in {seconds} s.", "试运行过于频繁，请 {seconds} 秒后再试。"],
  id_reserved: ["The batch id “{batch}” cannot be used. Choose another.", "批次编号“{batch}”不可用，请换一个。"],

  // Batches
  no_such_batch: ["There is no batch “{batch}”. Look for it under Batches.", "没有批次“{batch}”。请在“批次”页查找。"],
  bad_request: [
    "The service cannot use one of the values. Check the fields, and reload the page if it happens again.",
    "服务无法使用其中某个值。请检查各项填写内容；如果仍然出现，请刷新页面。",
  ],
  bad_batch_id: [
    "“Batch id” may have up to {limit} letters, digits, dots, hyphens and underscores, and no spaces.",
    "“批次号”最多 {limit} 个字符，只能包含文字、数字、点、连字符和下划线，不能有空格。",
  ],
  bad_sender: [
    "“Sender” may have up to {limit} letters, digits, dots, hyphens and underscores, and no spaces.",
    "“报送方”最多 {limit} 个字符，只能包含文字、数字、点、连字符和下划线，不能有空格。",
  ],
  bad_date: ["“{date}” is not a date that sluice can use. Check the year.", "“{date}”不是可用的日期，请检查年份。"],
  date_too_far: [
    "The calling date {date} is more than {days} days from today, {today}. Choose a nearer one.",
    "外呼日期 {date} 与今天（{today}）相差超过 {days} 天，请选择更近的日期。",
  ],
  until_missing: ["“Until” is empty. Choose the new last day.", "请填写新的“截止日期”。"],
  until_passed: ["{date} has passed, so it would block nobody. Choose a later day.", "{date} 已过，无法起到拦截作用。请选择更晚的日期。"],
  erased_lately: [
    "This person's contacts were erased, so they could be called within a cool-down. The entry can be changed from {date} on.",
    "此人的接触记录已清除，可能在冷却期内被再次外呼。{date} 起才能更改此记录。",
  ],
  number_ambiguous: [
    "This number exists in {countries}. Start it with its country code: {codes}.",
    "{countries} 都有此号码，请在号码前加上国家代码：{codes}。",
  ],
  date_before_purge: [
    "The contacts before {date} are no longer kept, so the cool-down cannot be checked. Choose a calling date from {earliest} on.",
    "{date} 之前的接触记录已清理，无法核对冷却期。请选择 {earliest} 或之后的外呼日期。",
  ],
  profile_needed: ["Choose a profile: {profiles}.", "请选择方案：{profiles}。"],
  no_such_profile: ["There is no profile “{profile}”. Choose from {profiles}.", "没有方案“{profile}”，可选的有 {profiles}。"],
  profile_lacks_setting: [
    "The profile {profile} has no {setting}. Ask whoever runs sluice to add it.",
    "方案 {profile} 未配置 {setting}，请联系 sluice 的运维人员添加。",
  ],
  sender_needed: ["Fill in “Sender”, as the choices are remembered for one sender.", "设置是按报送方记住的，请填写“报送方”。"],
  no_such_mapping: ["Nothing is remembered for {sender} in the profile {profile}.", "方案 {profile} 下没有为 {sender} 记住的设置。"],
  no_such_upload: ["The service no longer has the file. Choose it again.", "服务端已不再保留该文件，请重新选择。"],
  batch_id_taken: [
    "There is a batch {batch} already, with another file, profile or date. Give another batch id, or open that batch and press Replace.",
    "批次 {batch} 已存在，且文件、方案或日期不同。请换一个批次号，或打开该批次后点击“替换”。",
  ],
  submitted_differently: [
    "This file is batch {batch} already, and was read with another phone column or encoding. To correct that, open the batch and press Replace.",
    "此文件已作为批次 {batch} 提交，当时的号码列或文件编码不同。如需更正，请打开该批次后点击“替换”。",
  ],
  batch_undone: [
    "Batch {batch} was undone, and its rows are gone. To bring it back, open it and press Replace, or submit the file with another batch id.",
    "批次 {batch} 已撤销，明细已删除。如需恢复，请打开该批次后点击“替换”，或换一个批次号提交。",
  ],
  batch_held: ["Batch {batch} is held. It must be approved first.", "批次 {batch} 已挂起，须先批准。"],
  not_held: ["Batch {batch} is no longer held. Somebody may have decided on it meanwhile.", "批次 {batch} 已不在挂起状态，可能已有人处理。"],
  replacement_held: ["A new version of batch {batch} is held. Approve or discard that first.", "批次 {batch} 有一个挂起中的新版本，请先批准或丢弃。"],
  contacts_choice_needed: [
    "Rows of batch {batch} have gone to {sink}. Say whether anyone may have been called.",
    "批次 {batch} 的数据已写入 {sink}，请选择是否可能已经有人被外呼。",
  ],
  contacts_freed: [
    "The contacts of batch {batch} have been freed already. To bring them back, press Replace and give its file again.",
    "批次 {batch} 的接触记录已释放。如需恢复，请点击“替换”并重新提交其文件。",
  ],
  history_has_no_rows: ["Batch {batch} is an import of earlier contacts, and has no rows.", "批次 {batch} 是导入的历史接触记录，没有明细。"],
  rows_purged: [
    "The rows of batch {batch} are past their retention, and gone. Reports still has its counts.",
    "批次 {batch} 的明细已过保留期并被清理，“报表”页仍有其统计数。",
  ],
  nothing_to_deliver: [
    "Batch {batch} has no target, or no stored rows. Press Replace, and give its file again.",
    "批次 {batch} 没有目标表，或明细已不再保存。请点击“替换”并重新提交其文件。",
  ],
  top_up_not_replaceable: [
    "Batch {batch} is a top-up, so no file can replace it. Undo it, and top up again.",
    "批次 {batch} 是补抽批次，不能用文件替换。请撤销后重新补抽。",
  ],
  no_sample: ["Batch {batch} or its profile has no sample, so there is nothing to top up from.", "批次 {batch} 或其方案没有抽样，无法补抽。"],
  quota_full: [
    "No place is open in the strata that {batch} has rows for. Import the results, which give places back, or raise the quota.",
    "{batch} 有备用样本的分层都没有空缺。请导入外呼结果以退回名额，或提高配额。",
  ],
  pool_empty: [
    "{batch} has no unsampled row left that may be called. Ask its sender for another list.",
    "{batch} 已没有可外呼的未抽中行，请让报送方补充名单。",
  ],
  batch_empty: [
    "The list has no rows. If it should have some, ask for it again, and replace the batch.",
    "名单中没有任何数据行。如果本应有数据，请重新索取后替换批次。",
  ],
  old_date: [
    "It is dated {age} days ago, so only {left} days of its {days}-day cool-down are left. If its people are called from today, give today as the calling date.",
    "其日期是 {age} 天前，{days} 天的冷却期只剩 {left} 天。如果从今天开始外呼，请把外呼日期设为今天。",
  ],
  nothing_replaced: [
    "It was sent as a replacement, but there was no batch {batch}, so it is a new one. If the id was mistyped, undo it.",
    "它是作为替换提交的，但当时没有批次 {batch}，因此记为新批次。如果批次号有误，请撤销。",
  ],
  date_or_sender_not_kept: [
    "It has replaced a version that had another sender or calling date ({date}).",
    "它替换的旧版本有不同的报送方或外呼日期（{date}）。",
  ],
  rows_unrouted: [
    "No target takes {rows} of the released rows, and their cool-down starts all the same. Have a target added and replace the batch, or download them.",
    "{rows} 行已放行，但不符合任何目标表的条件，其冷却期照常开始。请添加目标表后替换批次，或下载这些行。",
  ],
  no_quota: [
    "There is no quota for {strata}, so nobody was drawn there. Eligible rows: {rows}. Have a quota added.",
    "{strata} 没有配额，其 {rows} 行可抽样本均未抽取。请添加配额。",
  ],
  columns_not_in_table: [
    "The call table {table} has no column for {columns}. Say which of its columns each one is, or remove them from the file.",
    "目标表 {table} 没有与 {columns} 对应的列。请指定它们对应目标表的哪一列，或从文件中删除这些列。",
  ],
  table_needs_columns: ["The call table {table} needs the columns {columns}. Add them to the file.", "目标表 {table} 需要 {columns} 列，请在文件中补上。"],
  timezone_needed: [
    "The times in {columns} cannot go into the table {table}, as sluice has not been told its time zone. Ask whoever runs sluice to set timezone.",
    "sluice 未配置时区，{columns} 中的时间无法写入目标表 {table}。请联系运维人员设置 timezone。",
  ],
  target_misfit: [
    "The names or types of the file's columns do not fit the table {table} of {sink}. Compare it with an earlier file, or ask whoever runs sluice.",
    "文件的列名或类型与 {sink} 的表 {table} 不符。请对照以往的文件，或联系 sluice 的运维人员。",
  ],
  target_unusable: [
    "sluice cannot write to the table {table} of {sink}, so nothing was recorded. Ask whoever runs sluice to check that sink.",
    "sluice 无法写入 {sink} 的表 {table}，未记录任何内容。请联系运维人员检查该目标库。",
  ],
  password_not_stored: [
    "This batch went to a database that is not in the configuration, and its password is not stored. Only the command line can do this.",
    "此批次写入的数据库不在配置中，其密码未保存，只能通过命令行操作。",
  ],

  // Numbers, opt-outs and erasure
  unusable_number: ["“{number}” is not a usable number. Check its digits.", "“{number}”不是可用的电话号码，请核对各位数字。"],
  no_country: [
    "sluice has not been told which country the numbers are of. Start a number with its country code, such as +86, or ask whoever runs sluice to set the country.",
    "sluice 未配置号码所属的国家。请在号码前加上国家码（如 +86），或联系运维人员进行配置。",
  ],
  no_person_column: ["No profile has a column of customer ids. Look up a phone number instead.", "没有方案配置了客户编号列，请改用号码查询。"],
  person_blank: ["Fill in the customer's id.", "请填写客户编号。"],
  person_has_many_numbers: [
    "This id has {numbers} numbers, so it may stand for many customers. Erase the numbers one by one.",
    "此客户编号下有 {numbers} 个号码，可能对应多位客户。请逐个号码删除。",
  ],

  // Sinks and nodes
  no_successor: [
    "No other node that can lead is ready, so nobody could take over. Start one first.",
    "没有其他可担任主节点的节点就绪，无法切换。请先启动一个。",
  ],
  negative_rate: ["The rate cannot be negative. Give rows a second, or 0 for no cap.", "速率不能为负数。请填写每秒行数，0 表示不限速。"],

  // Reports, downloads and the change log
  dates_swapped: ["“From” is after “To”. Swap them.", "开始日期晚于结束日期，请对调。"],
  too_many_groupings: ["A report can be grouped by up to {limit} columns. Untick some.", "报表最多按 {limit} 列分组，请取消一些。"],
  report_too_long: [
    "The report would have more than {limit} lines. Group by fewer columns, or choose fewer dates.",
    "报表将超过 {limit} 行，请减少分组列或缩短日期范围。",
  ],
  not_rolled_up: ["These batches have no counts by “{column}”. Group by {columns}.", "这些批次没有按“{column}”汇总的数据，可按 {columns} 分组。"],
  unknown_status: ["The address names a status that does not exist. Open Batches from the menu.", "网址中的状态不存在。请从菜单重新打开“批次”。"],
  search_needs_numbers: [
    "Only those who may see phone numbers can search for a customer. Search by date or by words.",
    "只有可查看号码的用户才能按客户搜索。请按日期或关键词搜索。",
  ],
  unknown_language: ["A download is in English or Chinese. Choose one of those.", "下载文件只支持英文或中文，请选择其一。"],
  not_a_spreadsheet: ["This table can be downloaded as Excel or CSV. Choose one of those.", "该表格只能下载为 Excel 或 CSV，请选择其一。"],

  // The content of a file
  empty_file: ["The file has no table in it. Ask its sender for it again.", "文件中没有任何表格内容，请让报送方重新发送。"],
  no_rows: [
    "The file has a header and no rows. Check that it is the right file and the right sheet.",
    "文件只有表头，没有数据行。请确认文件和工作表是否正确。",
  ],
  damaged_file: [
    "The file is damaged or cut off, or its name ends in the wrong extension. Save it again, or ask its sender for it again.",
    "文件已损坏或不完整，或扩展名有误。请重新保存，或让报送方重新发送。",
  ],
  file_changed: ["The file has changed or moved since it was chosen. Choose it again.", "文件在选择后已被修改或移动，请重新选择。"],
  checksum_mismatch: ["The file's checksum is not the one that its sender gave. Have it sent again.", "文件的校验值与报送方提供的不符，请重新发送。"],
  row_count_mismatch: [
    "The list has {rows} rows, and its sender announced {announced}. Have it sent again.",
    "名单有 {rows} 行，而报送方声明的是 {announced} 行，请重新发送。",
  ],
  not_a_table: [
    "This is a picture or a document ({format}), not a table. Choose the list as an Excel or CSV file.",
    "这是图片或文档（{format}），不是表格。请选择 Excel 或 CSV 格式的名单。",
  ],
  save_as_xlsx: [
    "sluice cannot read this kind of file ({format}). Open it in Excel or WPS, and save it as .xlsx without a password, or as CSV.",
    "sluice 无法读取此类文件（{format}）。请用 Excel 或 WPS 打开，另存为不带密码的 .xlsx 或 CSV。",
  ],
  unsupported_format: ["sluice cannot read {format}. Have the list exported as Parquet or CSV.", "sluice 无法读取 {format}，请将名单导出为 Parquet 或 CSV。"],
  unknown_extension: [
    "The name {file} does not say which format the file has. Rename it to end in .csv, .xlsx, .parquet or .json.",
    "无法从文件名 {file} 判断格式，请把扩展名改为 .csv、.xlsx、.parquet 或 .json。",
  ],
  wrong_extension: ["The file's content does not match its name. Rename it to end in .{format}.", "文件内容与扩展名不符，请把扩展名改为 .{format}。"],
  encrypted_file: ["The file is protected by a password or encrypted. Save a copy without that.", "文件有密码或已加密，请另存一份不加密的文件。"],
  unpack_first: ["sluice does not open this archive. Unpack it, and choose the list that is in it.", "sluice 无法打开此压缩包，请先解压，再选择其中的名单。"],
  zip_of_several: ["The zip has {files} files. Unpack it, and submit each by itself.", "压缩包中有 {files} 个文件，请解压后逐个提交。"],
  unknown_compression: [
    "The file is compressed in a way that sluice cannot tell or read. Have it exported without compression.",
    "sluice 无法识别或读取此文件的压缩方式，请不压缩重新导出。",
  ],
  several_sheets: [
    "The workbook has a table on each of the sheets {sheets}. Choose one under “Sheet”.",
    "工作簿的 {sheets} 中都有表格，请在“工作表”中选择一个。",
  ],
  no_such_sheet: [
    "The workbook has no sheet “{sheet}”, only {sheets}. Choose one under “Sheet”.",
    "工作簿中没有工作表“{sheet}”，只有 {sheets}。请在“工作表”中选择一个。",
  ],
  formula_not_calculated: [
    "The formula in cell {cell} has never been calculated. Open the workbook in Excel, and save it.",
    "单元格 {cell} 的公式从未计算过，请用 Excel 打开工作簿并保存。",
  ],
  wrong_encoding: [
    "Line {line} is not valid {encoding}. Choose another “Encoding”: a file from Chinese Excel is usually GB18030.",
    "第 {line} 行不是有效的 {encoding} 文本。请更换“文件编码”，中文版 Excel 保存的文件通常是 GB18030。",
  ],
  unmarked_utf16: [
    "The file looks like UTF-16. Choose UTF-16LE or UTF-16BE under “Encoding”.",
    "文件像是 UTF-16 编码，请在“文件编码”中选择 UTF-16LE 或 UTF-16BE。",
  ],
  no_line_end: ["The file does not seem to have lines. Save it again as CSV or .xlsx.", "文件中找不到换行，请重新保存为 CSV 或 .xlsx。"],
  no_header: ["The file has no header. Add a first row that names its {columns} columns.", "文件没有表头，请在第一行写上 {columns} 列的列名。"],
  ambiguous_header: ["Two of the first rows could be the header. Remove the title rows above the header.", "前几行中有两行都像表头，请删除表头上方的标题行。"],
  missing_column: [
    "The file has no column “{column}”, only {columns}. On the page “Submit a file”, say which column it is.",
    "文件中没有“{column}”列，只有 {columns}。请在“提交名单”页指定它是哪一列。",
  ],
  no_phone_column: [
    "sluice cannot tell which of {columns} has the phone numbers. On the page “Submit a file”, choose it under “Phone number”.",
    "sluice 无法判断 {columns} 中哪一列是号码。请在“提交名单”页的“电话号码”中选择。",
  ],
  ambiguous_column: [
    "{columns} could be the same column. On the page “Submit a file”, choose one, or rename the other in the file.",
    "{columns} 都可能是同一列。请在“提交名单”页选择其一，或在文件中给另一列改名。",
  ],
  repeated_column: [
    "Columns {first} and {second} are both named “{column}”. Rename one in the file.",
    "第 {first} 列和第 {second} 列都叫“{column}”，请在文件中给其中一列改名。",
  ],
  rename_clash: [
    "{columns} would both be named “{name}”. Choose the columns again, or rename one in the file.",
    "{columns} 都会被命名为“{name}”。请重新指定各列，或在文件中给其中一列改名。",
  ],
  reserved_column: ["The profile adds a column “{column}” itself. Rename that column in the file.", "方案会自行添加“{column}”列，请给文件中的同名列改名。"],
  wrong_column_type: [
    "A column that the profile checks has values of a kind that sluice cannot read there. Check which column is which, or export it as text.",
    "方案要检查的某一列类型不对，sluice 无法读取。请核对各列的含义，或将该列导出为文本。",
  ],
  unreadable_column: [
    "sluice cannot read the column “{column}”. Export it as plain text or numbers, or leave it out.",
    "sluice 无法读取“{column}”列。请将其导出为普通文本或数字，或删除该列。",
  ],
  nested_column: [
    "The column “{column}” has several values in a row. Export the wanted value as a column of its own.",
    "“{column}”列的一行中有多个值，请把所需的值单独导出为一列。",
  ],
  ambiguous_cell: [
    "The value in row {row} of “{column}” can be read in two ways. Write dates with the year first, and numbers without thousands separators.",
    "“{column}”列第 {row} 行的值有两种读法。日期请按年月日书写，数字请勿使用千位分隔符。",
  ],
  wrong_cell_count: [
    "Line {line} has {cells} cells, and the table has {columns} columns. Fix or remove that line, or submit the list as .xlsx.",
    "第 {line} 行有 {cells} 个单元格，而表格有 {columns} 列。请修改或删除该行，或改用 .xlsx 提交。",
  ],
  bad_quote: [
    "A quotation mark on line {line} is not closed, or has text after it. Fix that line, or submit the list as .xlsx.",
    "第 {line} 行的引号没有闭合，或引号后还有文字。请修改该行，或改用 .xlsx 提交。",
  ],
  bad_json: [
    "The JSON cannot be read at row {row}. Each row must be an object with the same kinds of values.",
    "JSON 在第 {row} 行无法读取。每一行都须是一个对象，且值的类型一致。",
  ],
  row_too_long: ["Row {row} is too long. Put one object on each line.", "第 {row} 行过长，请每行只写一个对象。"],
  too_many_rows: ["The file has more than {limit} rows. Split it.", "文件超过 {limit} 行，请拆分后提交。"],
  too_many_bytes: ["The file has more than {limit} bytes of content. Split it.", "文件内容超过 {limit} 字节，请拆分后提交。"],
  too_many_columns: ["The file has more than {limit} columns. Leave some out.", "文件超过 {limit} 列，请删除一些列。"],
  cell_too_long: [
    "A cell has more than {limit} bytes. Shorten it, or look for a quotation mark that is not closed.",
    "有单元格超过 {limit} 字节。请缩短，或检查是否有未闭合的引号。",
  ],
  nested_too_deep: ["A column is nested more than {limit} levels deep. Flatten it, or leave it out.", "有一列的嵌套超过 {limit} 层，请展开或删除该列。"],
  block_too_large: [
    "A part of the file is too large to read at once. Have it exported as Parquet, with default settings.",
    "文件中有一部分过大，无法一次读取。请按默认设置导出为 Parquet。",
  ],
  diff_with_deletions: [
    "The file is a list of changes with deleted rows, who must not be called. Have it made without those.",
    "文件是含已删除行的变更清单，这些人不应被外呼。请去掉已删除的行后重新生成。",
  ],
  too_many_folders: [
    "The target would need more than {limit} folders for this list. Ask whoever runs sluice to split it by other columns.",
    "此名单在目标位置需要超过 {limit} 个文件夹，请联系运维人员改用其他列拆分。",
  ],
  value_too_long_for_folder: ["A value in “{column}” is too long for the name of a folder. Shorten it.", "“{column}”列中有值过长，不能用作文件夹名，请缩短。"],
  column_needs_parquet: [
    "Only Parquet can hold the column “{column}”. Use that format, or leave the column out.",
    "只有 Parquet 能容纳“{column}”列。请改用该格式，或删除该列。",
  ],
  cell_not_for_format: [
    "This format cannot hold a cell of “{column}”. Choose CSV or Parquet.",
    "此格式无法容纳“{column}”列的某个单元格，请选择 CSV 或 Parquet。",
  ],
  too_many_rows_for_excel: [
    "A sheet holds {limit} rows, and there are {rows}. Choose CSV or Parquet.",
    "一个工作表最多 {limit} 行，而现有 {rows} 行。请选择 CSV 或 Parquet。",
  ],
  character_not_in_encoding: [
    "The rows have a character that {encoding} lacks. Use UTF-8 or GB18030.",
    "数据中有 {encoding} 无法表示的字符，请改用 UTF-8 或 GB18030。",
  ],
  bad_marker: [
    "The marker that announces the list is unreadable, or does not match it. Have both sent again.",
    "名单的完成标记无法读取，或与名单不符。请将两者重新发送。",
  ],
  bad_records: [
    "The list's Kafka records cannot be made into a batch. Its receipt tells the sender why.",
    "名单的 Kafka 消息无法组成批次，回执中已向报送方说明原因。",
  ],
  folder_incomplete: ["The folder is not complete. Wait until it is fully written, or have it sent again.", "文件夹尚不完整。请等待写入完成，或重新发送。"],
  mixed_parts: ["The folder's files do not make one table. Have it written again, by one job.", "文件夹中的文件不能组成一张表，请由同一个作业重新生成。"],
  too_many_parts: ["The folder has more than {limit} files. Have it written again with fewer.", "文件夹中的文件超过 {limit} 个，请减少文件数后重新生成。"],
  no_usable_entry: ["No entry of the list can be used. Check its numbers, dates and columns.", "名单中没有可用的条目，请检查号码、日期和各列。"],
  no_row_chosen: ["No row has the value that marks an opt-out. Check that column.", "没有任何一行带有表示退订的值，请检查该列。"],
  not_all_opt_outs: ["A column suggests that not every row is an opt-out. Remove the other rows.", "某一列表明并非每行都是退订，请删除其他行。"],
  results_match_nothing: [
    "None of these numbers had been released by the days of the calls. Check the dates, the profile and the batch.",
    "这些号码在外呼当天都未曾放行，请检查日期、方案和批次。",
  ],
  unknown_outcomes: ["The profile knows none of the outcomes in the file. Check the outcome column.", "方案无法识别文件中的任何外呼结果，请检查结果列。"],
  null_key: ["Row {row} has no key. Fill it in.", "第 {row} 行没有主键值，请补上。"],
  repeated_key: ["Rows {first} and {second} have the same key. Remove one.", "第 {first} 行和第 {second} 行的主键相同，请删除其一。"],
  not_a_diff: [
    "Row {row} of “{column}” is not insert, update or delete, so this is not a list of changes.",
    "“{column}”列第 {row} 行不是 insert、update 或 delete，此文件不是变更清单。",
  ],
  columns_differ: [
    "Only one of the two files has the column “{column}”. They must have the same columns.",
    "只有一个文件有“{column}”列，两个文件的列必须相同。",
  ],
  cannot_extract: [
    "The source has a column or a value that cannot be extracted. Leave it out, or convert it in the query.",
    "源库中有无法抽取的列或值，请将其排除，或在查询中转换。",
  ],
  not_a_backup: ["The file is damaged, or is not a backup of sluice. Take another.", "文件已损坏，或不是 sluice 的备份，请换一个。"],
};
