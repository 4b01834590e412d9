-- `:LaneMove`. Neovim itself tells no server before it moves a file.
local server = require('lane.server')
local M = {}

--- The server searches the project first.
local PATIENCE_MS = 30000

local function absolute(path)
  return vim.fs.normalize(vim.fn.fnamemodify(path, ':p'), { expand_env = false })
end

--- Moves a file or a folder, and updates the paths that lead to it or from it.
function M.move(from, to)
  from, to = absolute(from), absolute(to)
  if vim.fn.isdirectory(to) == 1 then
    to = vim.fs.joinpath(to, vim.fs.basename(from))
  end
  if not vim.uv.fs_stat(from) then
    return server.complain(('%s is not on disk.'):format(from))
  elseif vim.uv.fs_lstat(to) then
    return server.complain(('%s exists already.'):format(to))
  elseif vim.fs.relpath(from, to) then
    return server.complain(('%s cannot move into itself.'):format(from))
  end
  local client = server.clients({ name = 'lane' })[1]
  if not client then
    return server.complain('the language server is not running. Open a .lane file first.')
  end
  local files = { { oldUri = vim.uri_from_fname(from), newUri = vim.uri_from_fname(to) } }
  local answer, reason = client:request_sync('workspace/willRenameFiles', { files = files }, PATIENCE_MS)
  if not answer or answer.err then
    return server.complain(('nothing was moved: %s.'):format(answer and answer.err.message or reason))
  end
  if answer.result then
    vim.lsp.util.apply_workspace_edit(answer.result, client.offset_encoding)
  end
  vim.lsp.util.rename(from, to)
end

function M.command(call)
  if #call.fargs > 2 then
    return server.complain(':LaneMove takes the new path, or the old one and the new one.')
  end
  local from = #call.fargs == 2 and call.fargs[1] or vim.api.nvim_buf_get_name(0)
  if from == '' then
    return server.complain('this buffer has no file to move.')
  end
  local to = call.fargs[#call.fargs]
  -- As for `mv`, a trailing slash names the folder to move into.
  M.move(from, vim.endswith(to, '/') and to .. vim.fs.basename(absolute(from)) or to)
end

return M
