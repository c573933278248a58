(* OCaml 5 runs C on the thread's stack, its own code on another, and each fiber on a third. *)
open Effect.Deep

type _ Effect.t += Yield : unit Effect.t

let keep value = ignore (Sys.opaque_identity value)
let text = String.make 4000 'x'
let[@inline never] ml_leaf () = for i = 1 to 100000 do keep [i] done
let[@inline never] allocating_c () = for _ = 1 to 1000 do keep (Printf.sprintf "%f" 1.5) done
let[@inline never] plain_c () = for _ = 1 to 1000 do keep (Hashtbl.hash text) done
let[@inline never] work () = ml_leaf (); allocating_c (); plain_c (); keep 0
let[@inline never] in_fiber () = work (); Effect.perform Yield; work (); keep 0

let resume (type a) (request : a Effect.t) =
  match request with
  | Yield -> Some (fun (rest : (a, unit) continuation) -> continue rest ())
  | _ -> None

let[@inline never] driver () =
  while Sys.time () < 0.6 do work (); try_with in_fiber () { effc = resume } done

let () = driver (); keep 0
