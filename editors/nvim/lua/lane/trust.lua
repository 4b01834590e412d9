-- What the user has already answered about a folder. `vim.secure` cannot tell that without asking.
local M = {}

--- The lines of Neovim's trust database. Each is a verdict, a space and a real path.
local function answers()
  local database = vim.fs.joinpath(vim.fn.stdpath('state'), 'trust')
  return vim.fn.filereadable(database) == 1 and vim.fn.readfile(database) or {}
end

local function has_verdict(folder, verdict)
  local path = vim.uv.fs_realpath(folder)
  return path ~= nil and vim.list_contains(answers(), verdict .. ' ' .. path)
end

function M.is_allowed(folder)
  return has_verdict(folder, 'directory')
end

function M.is_denied(folder)
  return has_verdict(folder, '!')
end

return M
