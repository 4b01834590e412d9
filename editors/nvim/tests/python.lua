-- The loop in a Python buffer, beside another server: the chain, hover, the fix with its import, and Verify.
local t = require('helpers')

local notices = t.collect_notices()
t.open(
  'día [1].py',
  [[
import numpy as np


def risk(returns, weights):
    pnl = returns @ weights  # 合計 😀
    scaled = pnl * 100
    return np.quantile(scaled, 0.01)  # lane: replay]]
)
local completion = vim.bo.omnifunc
local client = t.wait_for_server()

-- The failing demand is underlined, and its chain leads to the origin.
local violation = t.wait_for_error()
t.equal({ violation.code, violation.lnum }, { 'class-violation', 6 })
t.move_to('return np')
vim.cmd.LaneBlame()
local steps = vim.fn.getloclist(0)
t.equal({ steps[1].lnum, steps[#steps].lnum }, { 7, 5 })
vim.cmd.lclose()

-- Nothing else is claimed, although a `.lane` buffer in the same Neovim has it all.
local source = vim.api.nvim_get_current_buf()
t.open('a.lane', 'package a')
local lane = t.wait_for_server()
vim.api.nvim_set_current_buf(source)
local LEFT_ALONE = 'completion definition documentHighlight documentLink documentSymbol foldingRange formatting '
  .. 'inlayHint references rename selectionRange semanticTokens/full signatureHelp'
for name in LEFT_ALONE:gmatch('%S+') do
  local method = 'textDocument/' .. name
  t.equal({ name, lane:supports_method(method), vim.lsp.get_clients({ bufnr = 0, method = method }) }, { name, true, {} })
end
t.equal({ vim.bo.omnifunc, vim.bo.tagfunc, vim.bo.formatexpr }, { completion, '', '' })

-- `K` gives the class of a value that moves, and is left to 'keywordprg' elsewhere.
local looked_up
vim.api.nvim_create_user_command('LookUp', function(call)
  looked_up = call.args
end, { nargs = 1 })
vim.bo.keywordprg = ':LookUp'
t.move_to('numpy')
vim.api.nvim_feedkeys('K', 'x', false)
t.equal(looked_up, 'numpy')
t.move_to('scaled =')
vim.api.nvim_feedkeys('K', 'x', false)
local float = t.wait_for('the hover', function()
  return vim.b.lsp_floating_preview
end)
t.contains(table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, -1, true), '\n'), 'approx scaled')
vim.api.nvim_win_close(float, true)

-- The first fix writes the stand-in and its import, and keeps the comment.
vim.ui.select = function(actions, _, choose)
  choose(actions[1])
end
t.move_to('return np')
vim.lsp.buf.code_action()
t.wait_for('the diagnostics to clear', function()
  return #vim.diagnostic.get(0) == 0
end)
local fixed = vim.fn.getline(1, '$')
assert(vim.list_contains(fixed, 'import lanekeeper as lk'), vim.inspect(fixed))
assert(vim.list_contains(fixed, '    pnl = lk.matmul(returns, weights)  # 合計 😀'), vim.inspect(fixed))
vim.cmd('silent write')

-- The user's own server has an interpreter, which leaves a mark when it runs.
local interpreter = vim.fn.getcwd() .. '/selected python'
vim.fn.writefile({ '#!/bin/sh', ': > "$0.ran"', 'exec python3 "$@"' }, interpreter)
vim.fn.setfperm(interpreter, 'rwx------')
t.open(
  'words.py',
  [[
import sys
import time

if sys.argv[1:] == ["for ever"]:
    open("started", "w").close()
    time.sleep(600)
words = list(set("abcdefghijklmnopqrstuvwxyz"))
text = "".join(words)  # lane: replay]]
)
local function own_server()
  local rpc = { notify = function() end, terminate = function() end, is_closing = function() end }
  function rpc.request(method, _, answer)
    answer(nil, method == 'initialize' and { capabilities = { completionProvider = {} } } or nil)
    return true, 1
  end
  return rpc
end
vim.lsp.start({ name = 'own', cmd = own_server, settings = { python = { pythonPath = interpreter } } })
t.wait_for_error()
t.equal(#vim.lsp.get_clients({ bufnr = 0 }), 2)
t.equal(vim.bo.omnifunc, 'v:lua.vim.lsp.omnifunc')
t.equal(vim.fn.filereadable(interpreter .. '.ran'), 0)

-- The lens runs the script in that interpreter, and the report names the line.
local params = { textDocument = vim.lsp.util.make_text_document_params() }
local lens = client:request_sync('textDocument/codeLens', params, 60000, 0).result[1]
t.equal({ lens.command.title, lens.range.start.line }, { 'Verify', 7 })
client:exec_cmd(lens.command, { bufnr = 0 })
t.contains(t.wait_for_listing('differs'), 'words.py:7')
t.equal(vim.fn.filereadable(interpreter .. '.ran'), 1)

-- The command passes its words to the script, and can be cancelled.
local has_ended
vim.api.nvim_create_autocmd('LspProgress', {
  callback = function(event)
    has_ended = event.data.params.value.kind == 'end'
  end,
})
vim.cmd([[LaneVerify for\ ever]])
t.wait_for('the script and its progress', function()
  return has_ended == false and vim.fn.filereadable('started') == 1
end)
vim.cmd.LaneCancel()
t.wait_for('the end of the run', function()
  return has_ended
end)
t.equal(notices, {})

vim.cmd.LaneRun()
t.equal(notices, { 'Lanekeeper: :LaneRun is for .lane files.' })

-- Nothing runs under a folder that the user has denied.
vim.fn.mkdir(vim.fn.stdpath('state'), 'p')
assert(vim.secure.trust({ action = 'deny', path = vim.fn.getcwd() }))
vim.cmd.LaneVerify()
t.contains(notices[2], 'is not trusted, so the script was not run')
