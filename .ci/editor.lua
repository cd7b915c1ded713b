-- Has Neovim's own client drive `reeve lsp`.
--
-- usage, in an empty directory: REEVE=PATH nvim --headless --clean -c 'luafile editor.lua'

local PATIENCE_MS = 60000

local function await(what, holds)
  assert(vim.wait(PATIENCE_MS, holds, 20), "it never happened that " .. what)
end

local function same(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. " is not " .. vim.inspect(wanted))
end

-- Neovim counts bytes, and turns them into UTF-16 units itself.
local function ask(method, line, after)
  local _, column = vim.fn.getline(line):find(after, 1, true)
  vim.api.nvim_win_set_cursor(0, { line, column })
  local replies = assert(vim.lsp.buf_request_sync(0, method, vim.lsp.util.make_position_params(0, "utf-16"), PATIENCE_MS))
  return select(2, next(replies)).result
end

local function main()
  vim.fn.writefile({
    "name: kit",
    "module: {id: acme/kit, version: '1', exports: {nodes: [db]}}",
    "nodes:",
    "  db: {type: compute, description: The ledger}",
  }, "kit.sdl.yaml")
  vim.fn.writefile({
    "name: lab",
    "imports: [{source: 'local:kit.sdl.yaml', namespace: k}]",
    "accounts:",
    "  ann: {description: 😀é, username: ann, node: k.dd}",
  }, "lab.sdl.yaml")
  vim.cmd("edit lab.sdl.yaml")
  local exit
  local client = vim.lsp.start_client({ cmd = { vim.env.REEVE, "lsp" }, on_exit = function(code) exit = code end })
  vim.lsp.buf_attach_client(0, client)
  local function errors()
    return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
  end

  await("the mistake was marked", function() return #errors() == 1 end)
  same(vim.fn.getline(4):sub(errors()[1].col + 1, errors()[1].end_col), "k.dd")

  local offered = ask("textDocument/completion", 4, "node: k.")
  same(vim.tbl_map(function(item) return item.label end, offered), { "k.db" })
  vim.lsp.util.apply_text_edits({ offered[1].textEdit }, vim.api.nvim_get_current_buf(), "utf-16")
  same(vim.fn.getline(4), "  ann: {description: 😀é, username: ann, node: k.db}")
  await("the mark went, with nothing saved", function() return #errors() == 0 end)

  local hover = ask("textDocument/hover", 4, "node: k.")
  same(hover.contents.value, "`nodes.k.db`, declared at kit.sdl.yaml:4\n\nThe ledger")
  vim.lsp.util.jump_to_location(ask("textDocument/definition", 4, "node: k."), "utf-16")
  same({ vim.fn.expand("%:t"), vim.api.nvim_win_get_cursor(0) }, { "kit.sdl.yaml", { 4, 2 } })

  vim.lsp.stop_client(client)
  await("the server left", function() return exit ~= nil end)
  same(exit, 0)
end

local passed, why = pcall(main)
io.stdout:write(passed and "diagnostics, completion, hover and definition hold" or why, "\n")
vim.cmd(passed and "qall!" or "cquit!")
