-- Tells the one server of each buffer's project, so that references and rename find the files that are not open.
local M = {}

local function is_inside(path, folder)
  return vim.fs.relpath(folder, path) ~= nil
end

--- The repository that holds the buffer, or else the working folder, unless that is too wide to be a project.
local function root_of(buffer, markers)
  local root = markers and vim.fs.root(buffer, markers)
  if root then
    return root
  end
  local folder = vim.fn.getcwd()
  local holds_home = is_inside(vim.uv.os_homedir() or folder, folder)
  if not holds_home and is_inside(vim.api.nvim_buf_get_name(buffer), folder) then
    return folder
  end
end

--- Neovim gives a server only the root of the buffer that started it.
function M.add_root(client, buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  client.workspace_folders = client.workspace_folders or {}
  for _, folder in ipairs(client.workspace_folders) do
    if is_inside(path, vim.uri_to_fname(folder.uri)) then
      return
    end
  end
  local root = root_of(buffer, client.config.root_markers)
  if root then
    local folder = { uri = vim.uri_from_fname(root), name = root }
    table.insert(client.workspace_folders, folder)
    client:notify('workspace/didChangeWorkspaceFolders', { event = { added = { folder }, removed = {} } })
  end
end

return M
